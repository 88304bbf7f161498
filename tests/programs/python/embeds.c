// Starts and ends an interpreter twice.
void Py_Initialize(void);
int PyRun_SimpleString(const char *code);
int Py_FinalizeEx(void);

static __attribute__((noinline)) int run(void)
{
    return PyRun_SimpleString("def leaf(): print('ran')\nleaf()") != 0;
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        Py_Initialize();
        if (run() || Py_FinalizeEx())
            return 1;
    }
    return 0;
}
