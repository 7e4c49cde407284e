#include <cosched.h>
#include <fstream>
#include <iostream>

struct Detached {
    Detached()
    {
        cosched_detach();
    }
    ~Detached()
    {
        cosched_attach();
    }
    Detached(const Detached &) = delete;
    Detached &operator=(const Detached &) = delete;
};

int main()
{
    Detached detached;
    std::ofstream("state.txt") << "step 100\n";
    bool is_detached = cosched_state() == COSCHED_DETACHED;
    std::cout << "wrote state.txt, " << (is_detached ? "detached" : "as usual") << '\n';
}
