// Declares gettimeofday as glibc did before 2.31.
#pragma once

#define gettimeofday gettimeofday_of_this_glibc
#include_next <sys/time.h>
#undef gettimeofday

struct timezone;
extern "C" int gettimeofday(struct timeval* time, struct timezone* zone) noexcept;
