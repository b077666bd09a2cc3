# The paper's own experiment. docs/paper.md sets what it prints beside what this computes.
name: paper

# No id: the paper treats every row as a patient.
data:
  url: https://archive.ics.uci.edu/static/public/15/breast+cancer+wisconsin+original.zip
  member: breast-cancer-wisconsin.data
  sha256: 402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64
  columns:
    [id, clump_thickness, cell_size_uniformity, cell_shape_uniformity, marginal_adhesion,
     epithelial_cell_size, bare_nuclei, bland_chromatin, normal_nucleoli, mitoses, class]
  outcome: class
  labels: {2: benign, 4: malignant}
  event: malignant
  features:
    [clump_thickness, cell_size_uniformity, cell_shape_uniformity, marginal_adhesion,
     epithelial_cell_size, bare_nuclei, bland_chromatin, normal_nucleoli, mitoses]
  missing: drop

split: {file: ../paper/split.csv}
pca: {components: 2, fit_on: all}
risk:
  intercept: -10.1
  coefficients: {clump_thickness: 0.8, marginal_adhesion: 0.4, bare_nuclei: 0.5, bland_chromatin: 0.7}
selection: {rule: threshold, value: 0.5}
model: {kind: kde, bandwidth: 0.35}
conformal:
  alpha: 0.1
  methods: [selective, split, class_conditional, selective_class, full]
  scores: [posterior, density]
  quantile: interpolated
report: {patients: true}
