"""Speed, shown as ratios that are measured in one run. `tox -e bench` runs them."""
