/* Builds one instruction set's two tables from the templates. */
#define real float
#define integer int32_t
#define IS_DOUBLE 0
#include "table.h"
#undef real
#undef integer
#undef IS_DOUBLE

#define real double
#define integer int64_t
#define IS_DOUBLE 1
#include "table.h"
