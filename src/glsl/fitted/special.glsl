// Written by tools/fit_polynomials.py.

// ((1 + 2x) erfcx(x) - 1) / r, where r = x / (x + 2) = t + 1/2, for t from -0.5 to 0.5. Error:
// 1e-08.
float fitted_erfcx(float t) {
  float sum = 0.12301786;
  sum = sum * t + 0.103505835;
  sum = sum * t - 0.23026487;
  sum = sum * t - 0.24242239;
  sum = sum * t + 0.2758335;
  sum = sum * t + 0.41825232;
  sum = sum * t - 0.4655993;
  sum = sum * t - 0.63459796;
  sum = sum * t + 1.6296886;
  sum = sum * t - 1.4789685;
  sum = sum * t + 0.5539568;
  return sum;
}

// erfinv(y) / y, where t = -log(1 - y^2) - 5/2, for t from -2.5 to 2.5. Error: 9e-09.
float fitted_erfinv_centre(float t) {
  float sum = -8.590389e-09;
  sum = sum * t + 2.3184322e-08;
  sum = sum * t + 4.6338076e-07;
  sum = sum * t - 3.4621153e-06;
  sum = sum * t - 4.9504633e-06;
  sum = sum * t + 0.00021834222;
  sum = sum * t - 0.0012527638;
  sum = sum * t - 0.004177384;
  sum = sum * t + 0.2466403;
  sum = sum * t + 1.5014094;
  return sum;
}

// erfinv(y) / r, where r^2 = -log(1 - y^2) and t = 1/r - 1/4, for t from -0.153 to 0.198. Error:
// 5e-08.
float fitted_erfinv_tail(float t) {
  float sum = 3.4111476;
  sum = sum * t + 5.3507614;
  sum = sum * t - 3.9312003;
  sum = sum * t + 0.7351764;
  sum = sum * t - 0.8650022;
  sum = sum * t + 0.5547283;
  sum = sum * t + 0.08018794;
  sum = sum * t - 0.19819829;
  sum = sum * t + 0.9599459;
  return sum;
}

// log gamma(t + 2) / (t (t + 1)), for t from -1 to 1. Error: 3e-09.
float fitted_log_gamma(float t) {
  float sum = 2.0607768e-05;
  sum = sum * t - 3.8734433e-05;
  sum = sum * t + 1.6352176e-05;
  sum = sum * t - 5.241872e-05;
  sum = sum * t + 0.00020018397;
  sum = sum * t - 0.0004255722;
  sum = sum * t + 0.0009082328;
  sum = sum * t - 0.0021020612;
  sum = sum * t + 0.0050000134;
  sum = sum * t - 0.012384975;
  sum = sum * t + 0.0329649;
  sum = sum * t - 0.10031727;
  sum = sum * t + 0.42278433;
  return sum;
}
