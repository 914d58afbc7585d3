"""Who the students are, and how they are recognised from one run to the next."""
