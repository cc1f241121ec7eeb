- own: [_fft_c2c, _fft_c2c.out, _fft_r2c, _fft_r2c.out, _fft_c2r, _fft_c2r.out]
  gate: [complex]
