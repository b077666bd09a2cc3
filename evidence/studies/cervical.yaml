data:
  path: ../data/risk_factors_cervical_cancer.csv
  outcome: Biopsy
  labels: {0: negative, 1: positive}
  event: positive
  # Not Hinselmann, Schiller or Citology, which are other outcomes.
  features:
    [Age, Number of sexual partners, First sexual intercourse, Num of pregnancies, Smokes (years),
     Hormonal Contraceptives (years), IUD (years), STDs (number), "Dx:Cancer", "Dx:HPV"]
  missing: impute
selection: {rule: top_share, share: 0.2}
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
