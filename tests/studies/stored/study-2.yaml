# The study that wrote format-2, whose derived files are left out.
data: {path: points.csv, kind: points, truth: side}
codings: simplicity
searches: [exact, KMeans]
n_clusters: 2
forms: chain
