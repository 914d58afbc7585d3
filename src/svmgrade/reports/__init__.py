"""A result as a terminal, a page or a platform shows it. Import the module that you need."""
