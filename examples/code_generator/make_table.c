// Prints 1 / x at evenly spaced points of [1, 2).
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int count = argc > 1 ? atoi(argv[1]) : 16;
  for (int i = 0; i < count; i++)
    printf("%af,\n", (float)(1 / (1 + (double)i / count)));
  return 0;
}
