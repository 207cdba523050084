"""The typed settings of a study. Imports nothing heavy, so that Snakemake starts quickly."""
