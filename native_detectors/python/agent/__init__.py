"""What runs inside the user's Python. It imports nothing of Ciel's, and works from Python 3.10 on.

`places` names the user's line for each operator, `ledger` follows the values, and one module for each framework feeds
them. Whatever fails here leaves the program running, and leaves the events of its instructions to count as findings.
"""
