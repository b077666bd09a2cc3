data:
  path: ../data/gbsg.csv
  id: pid
  outcome: status
  event: 1
  time: rfstime
  horizon: 1826
  features: [age, meno, size, grade, nodes, pgr, er, hormon]
replicates: {count: 1000}
