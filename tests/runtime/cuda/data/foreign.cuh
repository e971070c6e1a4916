#pragma once

#ifndef STAGED
#define STAGED 1000
#endif
