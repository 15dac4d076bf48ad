// HPVM-C programs include this header. The CPU toolchain has no settings to put in it.
#pragma once
