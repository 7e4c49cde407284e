import cosched

with cosched.detached():
    with open("state.txt", "w") as file:
        file.write("step 100\n")
    is_detached = cosched.state() is cosched.State.DETACHED
    print("wrote state.txt,", "detached" if is_detached else "as usual")
