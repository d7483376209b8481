# Write the simulated histograms that rnaseq_teach.deseq.prior compares residuals with.
#
#   Rscript scripts/make_prior_histograms.R
#
# They depend on no data. DESeq2 draws them afresh in every fit, always from seed 2.
draw <- function(variance, df) {
  noise <- log(rchisq(10000, df) / df)
  residuals <- noise + rnorm(10000, sd = sqrt(variance))
  tabulate(cut(residuals, seq(-10, 10, by = 0.5)), 40)
}
rows <- unlist(lapply(1:3, function(df) {
  set.seed(2)
  vapply(seq(0, 8, length.out = 200), function(v) paste(draw(v, df), collapse = " "), "")
}))
writeLines(c(
  "# Histograms of 10,000 draws of ln(chi-square(d) / d) + Normal(0, v), in 40 bins from -10 to 10.",
  "# For each d of 1, 2 and 3 there are 200 rows, with v from 0 to 8. Made by make_prior_histograms.R.",
  rows
), "rnaseq_teach/deseq/prior_histograms.txt")
