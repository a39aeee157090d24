"""What any run needs of its process: settings, progress bars, lazy loading and safe output files."""
