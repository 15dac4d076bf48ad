; sums[i] = values[0] + ... + values[i], for a count of at least 1.
define void @prefix_sum(ptr %values, ptr %sums, i64 %count) {
entry:
  br label %loop

loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %from = getelementptr i32, ptr %values, i64 %index
  %to = getelementptr i32, ptr %sums, i64 %index
  %value = load i32, ptr %from
  %sum = add i32 %before, %value
  store i32 %sum, ptr %to
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done

done:
  ret void
}
