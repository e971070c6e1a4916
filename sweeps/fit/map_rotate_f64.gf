# sweep at n=520001,17000003
input xs: f64[n]
input ys: f64[n]
input angles: f64[n]
turned = map(xs, ys, angles, (x, y, a) => (x * cos(a) - y * sin(a), x * sin(a) + y * cos(a)))
output turned
