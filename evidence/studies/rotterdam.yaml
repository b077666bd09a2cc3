data:
  path: ../data/rotterdam.csv
  id: pid
  outcome: recur
  event: 1
  time: rtime
  horizon: 1826
  competing: {death: [1]}
  features: [year, age, meno, size, grade, nodes, pgr, er, hormon, chemo]
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
