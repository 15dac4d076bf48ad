#include <stdio.h>
#include <stdlib.h>

#include "squares.h"

int main(int count, char **words) {
  int square = count > 1 ? square_of(atoi(words[1])) : -1;
  printf("%d\n", square);
  return square < 0;
}
