#include "squares.h"

int main(void) { return square_of(3) + square_of(4) != square_of(5); }
