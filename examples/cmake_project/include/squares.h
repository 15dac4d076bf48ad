/* The square of a small number, or -1. */
int square_of(int number);
