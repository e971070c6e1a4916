# sweep at n=410003,29000001
input chances: f32[n]
input labels: u8[n]
loss = sum(map(chances, labels, (p, y) => y > 50 ? -log(p) : -log(1.001 - p)))
output loss
