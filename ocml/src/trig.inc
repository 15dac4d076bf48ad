// Each function writes its argument as quadrant * pi/2 + r, with |r| <= pi/4.

typedef struct {
    int quadrant;
    real r;
} Angle;

static Angle reduce(real x) {
    if (IS_NAN(x) || IS_INFINITE(x))
        return (Angle){0, REAL_NAN};
    if (!__oclc_unsafe_math_opt && FABS(x) > SMALL_ANGLE) {
        double2 large = __helper_reduce_angle(x);
        return (Angle){(int)large.x, (real)large.y};
    }
    real n = IRIF(rint)(x * TWO_OVER_PI);
    return (Angle){(int)n, FMA(-n, HALF_PI_REST2, FMA(-n, HALF_PI_REST, FMA(-n, HALF_PI, x)))};
}

static real sin_reduced(real r) { return FMA(r * r * r, POLYNOMIAL(r * r, sin_series), r); }
static real cos_reduced(real r) { return FMA(r * r, POLYNOMIAL(r * r, cos_series), 1); }

static real sin_in_quadrant(int quadrant, real r) {
    real value = quadrant & 1 ? cos_reduced(r) : sin_reduced(r);
    return quadrant & 2 ? -value : value;
}

real MATH(sin)(real x) {
    Angle angle = reduce(x);
    return x == 0 ? x : sin_in_quadrant(angle.quadrant, angle.r);
}

real MATH(cos)(real x) {
    Angle angle = reduce(x);
    return sin_in_quadrant(angle.quadrant + 1, angle.r);
}

real MATH(tan)(real x) {
    Angle angle = reduce(x);
    real sine = sin_reduced(angle.r), cosine = cos_reduced(angle.r);
    return x == 0 ? x : angle.quadrant & 1 ? -cosine / sine : sine / cosine;
}
