# Simulate the output of three quantifiers, and write what tximport and DESeq2 make of it.
#
#   apt-get install r-bioc-deseq2 r-bioc-tximport
#   Rscript tests/reference/make_tximport.R
suppressMessages({library(DESeq2); library(tximport)})
out <- "tests/reference/tximport"
dir.create(out, showWarnings = FALSE)
save <- function(table, name) {
  dir.create(dirname(file.path(out, name)), showWarnings = FALSE, recursive = TRUE)
  write.table(table, gzfile(file.path(out, name)), sep = "\t", quote = FALSE, row.names = FALSE)
  file.path(out, name)
}

set.seed(1)
n <- 700
map <- data.frame(TXNAME = sprintf("ENST%011d.1", 1:n), GENEID = sprintf("gene%03d", sample(300, n, replace = TRUE)))
samples <- data.frame(sample = paste0("s", 1:6), condition = rep(c("a", "b"), each = 3))
length <- round(exp(rnorm(n, 7.3, 0.6))) + 200
level <- exp(rnorm(n, 3, 2.2))
change <- 2^(rnorm(n) * rbinom(n, 1, 0.3))
files <- list()
for (j in 1:6) {
  effective <- round(length - 170 - 4 * j + runif(n), 3)
  count <- round(rnbinom(n, mu = level * change^(j > 3) * (0.6 + j / 8), size = 8) * runif(n, 0.9, 1), 3)
  tpm <- signif(1e6 * count / effective / sum(count / effective), 6)
  name <- samples$sample[j]
  files$salmon[name] <- save(data.frame(Name = map$TXNAME, Length = length, EffectiveLength = effective, TPM = tpm, NumReads = count),
                             sprintf("salmon/%s/quant.sf.gz", name))
  files$kallisto[name] <- save(data.frame(target_id = map$TXNAME, length = length, eff_length = effective, est_counts = count, tpm = tpm),
                               sprintf("kallisto/%s/abundance.tsv.gz", name))
  sums <- rowsum(cbind(count, tpm, effective * (tpm + 1e-6), tpm + 1e-6), map$GENEID)
  files$rsem[name] <- save(data.frame(gene_id = rownames(sums), `transcript_id(s)` = "t1,t2", length = round(sums[, 3] / sums[, 4] + 180, 2),
                                      effective_length = round(sums[, 3] / sums[, 4], 2), expected_count = round(sums[, 1], 2),
                                      TPM = round(sums[, 2], 2), FPKM = round(sums[, 2], 2), check.names = FALSE),
                           sprintf("rsem/%s.genes.results.gz", name))
}
map <- map[-(1:5), ]  # some transcripts have no gene
invisible(c(save(map, "transcripts.tsv.gz"), save(samples, "samples.tsv.gz")))

for (type in names(files)) {
  imported <- suppressMessages(tximport(files[[type]], type, tx2gene = if (type != "rsem") map, txIn = type != "rsem", dropInfReps = TRUE))
  dds <- DESeq(suppressWarnings(suppressMessages(DESeqDataSetFromTximport(imported, samples, ~ condition))), quiet = TRUE)
  save(data.frame(gene = rownames(dds), results(dds, c("condition", "b", "a")), count = counts(dds), length = imported$length),
       paste0(type, ".tsv.gz"))
}
