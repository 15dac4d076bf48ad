#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
  for (int number = 0; count > 1 && number < atoi(words[1]); number++) printf("%d,\n", number * number);
}
