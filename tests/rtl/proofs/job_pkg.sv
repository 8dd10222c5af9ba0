// The lengths that docs/registers.md allows a request.
package job_pkg;

  function automatic logic is_valid(chip_pkg::job_t job, int unsigned pages, int unsigned page_tokens);
    return job.start_position < job.prompt_tokens && job.max_tokens != 0
        && 32'(job.pages) <= pages && 32'(job.prompt_tokens) <= 32'(job.pages) * page_tokens
        && 32'(job.prompt_tokens) + 32'(job.max_tokens) <= pages * page_tokens;
  endfunction

endpackage
