"""`ciel isolate`: joins the search, the checks for bugs and the explanations into one verdict."""
