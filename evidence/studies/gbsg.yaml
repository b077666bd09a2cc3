data:
  path: ../data/gbsg.csv
  id: pid
  outcome: status
  event: 1
  time: rfstime
  horizon: 1826
  features: [age, meno, size, grade, nodes, pgr, er, hormon]
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
