"""What describes a verdict and never decides it. It may grow from one release to the next."""
