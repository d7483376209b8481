# Write DESeq2's Wald and likelihood-ratio tables beside each table of counts in a folder.
suppressMessages(library(DESeq2))
invisible(parallel::mclapply(list.files(commandArgs(trailingOnly = TRUE), full.names = TRUE), function(file) {
  counts <- as.matrix(read.csv(file, row.names = 1))
  samples <- data.frame(condition = gl(2, ncol(counts) / 2))
  dds <- DESeqDataSetFromMatrix(counts, samples, ~ condition)
  write.csv(results(DESeq(dds, quiet = TRUE)), paste0(file, ".Wald"))
  write.csv(results(DESeq(dds, "LRT", reduced = ~ 1, quiet = TRUE)), paste0(file, ".LRT"))
}, mc.cores = 2))
