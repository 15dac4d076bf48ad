// Expands bytes into the files that HPVM reads: pixels to float32 in [0, 1], or labels to uint32.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  const bool pixels = argc == 2 && !strcmp(argv[1], "pixels");
  if (!pixels && !(argc == 2 && !strcmp(argv[1], "labels"))) {
    fputs("usage: expand pixels|labels < BYTES > OUTPUT\n", stderr);
    return 2;
  }
  for (int byte; (byte = getchar()) != EOF;) {
    const float pixel = byte / 255.0f;
    const uint32_t label = byte;
    fwrite(pixels ? static_cast<const void *>(&pixel) : &label, 4, 1, stdout);
  }
  if (fflush(stdout) || ferror(stdout) || ferror(stdin)) {
    perror("expand");
    return 1;
  }
}
