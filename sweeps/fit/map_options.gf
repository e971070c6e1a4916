# sweep at n=100000,3000001,60000000
# The prices of European options.
input spot: f32[n]
input strike: f32[n]
input years: f32[n]
rate       = f32(0.02)
volatility = f32(0.3)
call, put = unzip(map(spot, strike, years, (s, k, t) =>
  let spread = volatility * sqrt(t) in
  let d1 = (log(s / k) + (rate + 0.5 * volatility * volatility) * t) / spread in
  let d2 = d1 - spread in
  let present = k * exp(-rate * t) in
  let c = s * 0.5 * (1 + erf(d1 * 0.7071067811865476)) - present * 0.5 * (1 + erf(d2 * 0.7071067811865476)) in
  (c, c - s + present)))
output call, put
