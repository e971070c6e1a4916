# sweep at n=400000,67000000
# After TPC-H's query 6: the revenue from a year's small, discounted orders.
input day: i32[n]
input quantity: f32[n]
input price: f32[n]
input discount: f32[n]
revenue = sum(map(day, quantity, price, discount, (t, q, p, d) =>
  t >= 730 && t < 1095 && d > 0.045 && d < 0.075 && q < 24 ? p * d : 0))
output revenue
