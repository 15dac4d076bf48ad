#include "squares.h"

static const int table[] = {
#include "table.h"
};

int square_of(int number) {
  return number >= 0 && number < (int)(sizeof table / sizeof *table) ? table[number] : -1;
}
