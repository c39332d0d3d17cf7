void conduct(const double *now, double *next, int cells, double rate);
double total_heat(const double *temperature, int cells);
