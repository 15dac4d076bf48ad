// Where a work-item is, and on what.
#pragma once

size_t __workitem_global_id(void);
uint __workitem_wavefront_size(void);
// As __oclc_ISA_version on an AMD chip, else 0.
int __workitem_isa_version(void);
