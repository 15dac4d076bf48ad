// Payne and Hanek's reduction: of x * 2/pi, only the digits that matter modulo 4 are computed.
#include "mathD.h"

static ulong high_product(ulong a, ulong b) {
    ulong a0 = (uint)a, a1 = a >> 32, b0 = (uint)b, b1 = b >> 32;
    ulong middle = a1 * b0 + (a0 * b0 >> 32);
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint)middle) >> 32);
}

// The 64 digits of the table that start at `position`.
static ulong digits_at(int position) {
    __constant ulong *word = __helper_two_over_pi + position / 64;
    int shift = position % 64;
    return shift ? word[0] << shift | word[1] >> (64 - shift) : word[0];
}

double2 __helper_reduce_angle(double x) {
    // |x| = mantissa * 2^exponent
    ulong bits = TO_BITS(FABS(x)), one = 1UL << MANTISSA_BITS;
    ulong mantissa = (bits & (one - 1)) | one;
    int exponent = (int)(bits >> MANTISSA_BITS) - EXPONENT_BIAS - MANTISSA_BITS;

    // Earlier digits only add whole turns. The product has 2 bits before the point, and 126 after it.
    int first = 128 + exponent - 2;
    ulong middle = mantissa * digits_at(first + 64);
    ulong low = middle + high_product(mantissa, digits_at(first + 128));
    ulong high = mantissa * digits_at(first) + high_product(mantissa, digits_at(first + 64)) + (low < middle);

    // Rounding to the nearest quadrant leaves a signed fraction, summed from three exact pieces.
    int quadrant = (int)((high + (1UL << 61)) >> 62);
    double head = (double)((long)(high << 2) >> 22) * 0x1p-42;
    double body = (double)((high & 0xfffff) << 22 | low >> 42) * 0x1p-84;
    double tail = (double)(low & ((1UL << 42) - 1)) * 0x1p-126;
    double fraction = head + body;
    double rest = (head - fraction) + body + tail;

    double r = FMA(fraction, HALF_PI, FMA(fraction, HALF_PI_REST, rest * HALF_PI));
    return x < 0 ? (double2)(-quadrant, -r) : (double2)(quadrant, r);
}
