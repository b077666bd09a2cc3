data:
  path: ../data/mammographic_masses.data
  columns: [birads, age, shape, margin, density, severity]
  outcome: severity
  labels: {0: benign, 1: malignant}
  event: malignant
  features: [age, shape, margin, density]
  categorical: [shape, margin]
  missing: impute
  missing_values: {birads: [0, 55]}  # 0 is an incomplete assessment, and 55 a slip
risk: {column: birads, direction: higher}
selection: {rule: threshold, value: 5}
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
