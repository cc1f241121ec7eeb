// Written by tools/fit_polynomials.py.

// (log(1 + t) - t) / t^2, for t from -0.293 to 0.415. Error: 4e-09.
float fitted_log1p(float t) {
  float sum = -0.07805414;
  sum = sum * t + 0.13000757;
  sum = sum * t - 0.1321352;
  sum = sum * t + 0.14164282;
  sum = sum * t - 0.16610727;
  sum = sum * t + 0.20002969;
  sum = sum * t - 0.25001538;
  sum = sum * t + 0.3333331;
  sum = sum * t - 0.49999988;
  return sum;
}

// (atan(x) / x - 1) / t, where t = x^2, for t from 0 to 1. Error: 1e-08.
float fitted_atan(float t) {
  float sum = 0.0029745866;
  sum = sum * t - 0.016581168;
  sum = sum * t + 0.043553516;
  sum = sum * t - 0.07580576;
  sum = sum * t + 0.106789395;
  sum = sum * t - 0.14214209;
  sum = sum * t + 0.19994137;
  sum = sum * t - 0.33333167;
  return sum;
}
