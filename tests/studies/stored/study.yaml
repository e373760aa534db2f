# The study that wrote format-1, whose derived files are left out.
data: ekman
codings: [simplicity, spatial]
searches: exact
priors: {name: crp, alpha: 1, n: 20, draws: 2}
rational: {path: items.csv, label: category, test: items.csv}
