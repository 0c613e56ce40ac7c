rowjet_runtime::include_programs!();
rowjet_python::module!(mortality, rowjet_runtime::list_programs!());
