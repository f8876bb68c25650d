bayesdyn_test(time_series RANKS 2 3)
