// What a program's `main` needs: the host calls, and the standard headers that programs take for granted.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "tensor_runtime.h"
