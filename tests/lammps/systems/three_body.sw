# These Stillinger-Weber parameters are made up, but keep a diamond lattice together.
X X X 2.0 2.1 1.8 20 1.2 -0.33 7 0.6 4 0 0
