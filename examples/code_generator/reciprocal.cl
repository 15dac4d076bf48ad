static constant float reciprocals[] = {
#include "reciprocals.inc"
};

// For x in [1, 2): a first guess from the table, and one step of Newton's method.
float reciprocal(float x) {
  int count = sizeof reciprocals / sizeof *reciprocals;
  float guess = reciprocals[(int)((x - 1) * count)];
  return guess * (2 - x * guess);
}
