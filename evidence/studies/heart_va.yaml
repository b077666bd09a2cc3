data:
  path: ../prepared/heart.csv  # evidence/prepare.py makes it
  outcome: num
  labels: {0: healthy, 1: disease, 2: disease, 3: disease, 4: disease}
  event: disease
  features: [age, sex, cp, trestbps, chol, restecg, thalach, exang, oldpeak]
  categorical: [cp, restecg]
  missing: impute
  missing_values: {chol: [0], trestbps: [0]}
split: {column: site, holdout: [va], folds: 10}
model: {shape: auto}
replicates: {count: 100}
