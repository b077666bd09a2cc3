data:
  path: ../data/ist.csv
  site: COUNTRY
  outcome: OCCODE
  labels: {1: dead or dependent, 2: dead or dependent, 3: independent, 4: independent}
  event: dead or dependent
  features: [AGE, SEX, RDELAY, RCONSC, RSLEEP, RATRIAL, RVISINF, RSBP, RDEF1, RDEF2, RDEF3, RDEF4, RDEF5, RDEF6, RDEF7, RDEF8, STYPE]
  missing: impute
  missing_values: {OCCODE: [0, 9]}
split: {test: 0.2, folds: 10}
model: {shape: auto}
selection: {rule: threshold, value: 0.8}
conformal: {methods: [guarded]}
replicates: {count: 0}
