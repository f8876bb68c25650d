bayesdyn_test(vmf RANKS 2 3)
