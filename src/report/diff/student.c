#include "report/diff/student.h"

#include <math.h>
#include <stdbool.h>

// With t = sqrt(freedom) * tan(angle), the chance of a smaller |t| is a finite series.
static double chance_within(size_t freedom, double angle)
{
    bool is_odd = freedom % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_limit(size_t freedom, double chance)
{
    double low = 0, high = M_PI_2;
    for (int step = 0; step < 60; step++) {
        double middle = (low + high) / 2;
        *(chance_within(freedom, middle) < 1 - chance ? &low : &high) = middle;
    }
    return sqrt((double)freedom) * tan(low);
}
